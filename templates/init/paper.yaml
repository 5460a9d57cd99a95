# The set-up of the paper Agentic Harness Engineering (arXiv 2604.25850).
# Read paper-preset.md first: it has the cost, and what differs from the paper.
workspace: workspace
profile: generic
dataset: terminal-bench@2.0
runs: runs

k: 2
iterations: 10
holdout: 0
policy: spec

limits:
  steps: 300
  task_seconds: 3600  # in place of each task's own time limit

# The paper ran 96 trials at once, in remote sandboxes. Raise this as far as your machine or cluster allows.
concurrency: 4

# The key comes from OPENAI_API_KEY, in the environment or in .env.
# For another model, change or remove the settings that it does not take, here and under evolver.
model:
  name: ${LLM_MODEL:-gpt-5.4}
  reasoning_effort: high
  max_output_tokens: 32000
  context_tokens: 200000
  # temperature: 0.7  # the paper's, which a server may refuse while the model reasons
  # price: { input: 1.00, cached_input: 0.10, output: 8.00 }  # put yours, in dollars per million tokens

evolver:
  model: { reasoning_effort: xhigh }
  max_steps: 500
  # The paper's Evolve Agent has no project/, no try_change and no run_in_sandbox.
  sees_project: false
  max_tries: 0
  max_commands: 0
