# @package _global_
defaults: [base, _self_]

variant: table3-A_heads_16
model:
  heads: 16
score:
  published_bleu: 25.8
