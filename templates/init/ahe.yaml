# Every key is optional, and flags beat them all.
workspace: {{ workspace }}
{{ kind }}
dataset: {{ dataset }}
runs: runs

{{ key }}
# model:
#   name: my-model
#   base_url: http://localhost:8000/v1
#   price: { input: 1.00, cached_input: 0.10, output: 8.00 }  # dollars per million tokens
