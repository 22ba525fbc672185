# @package _global_
defaults: [base, _self_]

variant: table3-E_learned_positions
model:
  positions: learned
score:
  published_bleu: 25.7
