# @package _global_
# fairseq's recipe for IWSLT14. The number of steps and the averaging are our own choices.
defaults:
  - override /data: iwslt14_de_en
  - override /model: transformer_iwslt

tokenizer:
  vocab_size: 10000
optim:
  name: adam
  lr: 5.0e-4
  schedule: inverse_sqrt
  warmup_steps: 4000
  eps: 1.0e-8
  weight_decay: 1.0e-4
  clip_norm: null
train:
  max_steps: 50000
  batch_tokens: 4096
  patience: null
  compile: auto
  valid_every: 2000
  save_every: 1000
  checkpoint_minutes: 10
  average_last: 10
search:
  beam: 5
  length_penalty: 1.0
  max_length_ratio: 1.0
score:
  tokenized: lowercase-tokenized
  published_bleu: 34.89
  published_for: a public re-run of fairseq's full recipe
