# @package _global_
defaults: [base, _self_]

variant: table3-D_dropout_0.2
model:
  dropout: 0.2
score:
  published_bleu: 25.5
