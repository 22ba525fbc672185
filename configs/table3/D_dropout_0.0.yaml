# @package _global_
defaults: [base, _self_]

variant: table3-D_dropout_0.0
model:
  dropout: 0.0
score:
  published_bleu: 24.6
