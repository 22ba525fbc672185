# @package _global_
defaults: [base, _self_]

variant: table3-D_smoothing_0.2
train:
  label_smoothing: 0.2
score:
  published_bleu: 25.7
