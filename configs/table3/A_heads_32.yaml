# @package _global_
defaults: [base, _self_]

variant: table3-A_heads_32
model:
  heads: 32
score:
  published_bleu: 25.4
