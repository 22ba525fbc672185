# @package _global_
defaults: [base, _self_]

variant: table3-D_smoothing_0.0
train:
  label_smoothing: 0.0
score:
  published_bleu: 25.3
