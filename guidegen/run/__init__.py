"""Running plans. Read from the top: `verify.verify`, `plan.run_plan`, `step.run_step`, `console.Console`."""
