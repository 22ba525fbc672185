# @package _global_
# A tiny model that learns the synthetic corpus in about a minute on two cores.
defaults:
  - override /data: demo
  - override /optim: muon

tokenizer:
  vocab_size: 1200
model:
  d_model: 64
  d_ff: 256
  heads: 4
  encoder_layers: 2
  decoder_layers: 2
  dropout: 0.0
  norm: pre
  positions: rotary
optim:
  lr: 0.01
  weight_decay: 0.05
train:
  max_steps: 600
  batch_tokens: 768
  valid_every: 200
search:
  max_length_ratio: 1.0
