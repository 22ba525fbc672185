# @package _global_
defaults: [base, _self_]

variant: table3-big
model:
  d_model: 1024
  d_ff: 4096
  heads: 16
  dropout: 0.3
train:
  max_steps: 300000
score:
  published_bleu: 26.4
