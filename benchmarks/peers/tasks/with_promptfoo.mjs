// promptfoo's llm-rubric, or its is-json, contains and regex, on answers that are already recorded.
import { readFileSync } from "node:fs";

const settings = JSON.parse(readFileSync("settings.json", "utf8"));
const rows = readFileSync("rows.jsonl", "utf8").trim().split("\n").map((line) => JSON.parse(line));

const judge = [{ type: "llm-rubric", value: `${settings.rubric} The question: {{question}}` }];
const checks = [
  { type: "is-json" },
  { type: "contains", value: settings.contains },
  { type: "regex", value: settings.regex },
];

export default {
  prompts: ["{{question}}"],
  providers: ["echo"],
  defaultTest: {
    assert: settings.judged ? judge : checks,
    options: { provider: `openai:chat:${settings.model}` },
  },
  tests: rows.map(({ question, answer }) => ({ vars: { question }, providerOutput: answer })),
  evaluateOptions: { maxConcurrency: settings.concurrency },
};
