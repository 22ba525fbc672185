# @package _global_
# The shape, dropout, rate and averaging of Wu and others (2021). The rest is ours.
defaults:
  - override /data: multi30k_en_de
  - override /model: transformer_tiny

tokenizer:
  vocab_size: 10000
optim:
  name: adam
  lr: 0.005
  schedule: inverse_sqrt
  warmup_steps: 2000
  weight_decay: 0.0
train:
  max_steps: 8000
  batch_tokens: 4096
  patience: null
  valid_every: 500
  save_every: 100
  average_last: 10
search:
  beam: 5
  length_penalty: 1.0
  max_length_ratio: 1.0
score:
  tokenized: lowercase-tokenized
  published_bleu: 41.02
  published_for: the tiny model of Wu and others (2021)
