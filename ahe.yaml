# yaml-language-server: $schema=./schemas/ahe-config.schema.json
# Every key is optional, and flags beat them all. docs/reference/configuration.md lists the rest.
workspace: workspace
dataset: datasets/starter
runs: runs

# The key comes from OPENAI_API_KEY, in the environment or in .env.
# model:
#   name: my-model
#   base_url: http://localhost:8000/v1
#   price: { input: 1.00, cached_input: 0.10, output: 8.00 }  # dollars per million tokens

k: 2
iterations: 10
# budget: { usd: 300 }
