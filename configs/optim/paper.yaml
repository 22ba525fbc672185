# Section 5.3 of the paper. The peak rate follows from the model's width and the warm-up.
name: adam
schedule: inverse_sqrt
warmup_steps: 4000
betas: [0.9, 0.98]
eps: 1.0e-9
weight_decay: 0.0
clip_norm: null
