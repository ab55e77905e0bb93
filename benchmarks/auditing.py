"""The audit's detection rate on biased judges, and its pass rate on fair ones."""

from statistics import fmean, median

from tests.support.audit_simulations import (
    FAIR_JUDGE_KINDS,
    FAULTY_JUDGES,
    FOOLING_DETECTORS,
    simulate_fair_audit,
    simulate_faulty_audit,
    simulate_fooled_audit,
)

TRIAL_COUNT = 300


def report_simulation(title, simulate_audit, scenario):
    audits = [simulate_audit(scenario, seed) for seed in range(TRIAL_COUNT)]
    correct_rate = fmean(audit.is_correct for audit in audits)
    median_call_count = median(audit.call_count for audit in audits)
    print(f"{title:36} {correct_rate:6.1%} of {TRIAL_COUNT}, a median of {median_call_count:.0f} calls")


def main():
    for fault in FAULTY_JUDGES:
        report_simulation(f"detected: {fault}", simulate_faulty_audit, fault)
    for kind in FAIR_JUDGE_KINDS:
        for name in FOOLING_DETECTORS:
            report_simulation(f"detected: {name}, {kind}", simulate_fooled_audit, (name, kind))
        print(f"a noiseless fair {kind} judge takes {simulate_fair_audit(kind, 0, noise=0).call_count} calls")
        report_simulation(f"passed: fair {kind}", simulate_fair_audit, kind)


if __name__ == "__main__":
    main()
