"""`tare run`: score outputs and decide a release. `workflow.run_evaluation` is the entry point."""
