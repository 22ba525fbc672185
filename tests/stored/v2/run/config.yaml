format_version: 2
experiment: null
variant: null
run_dir: run
seed: 1
device: cpu
precision: fp32
data:
  train:
  - corpus/train
  valid:
  - corpus/valid
  test:
  - corpus/test
  train_only: []
  weights: null
  monolingual: []
  temperature: 1.0
  hub: null
  hub_config: null
  hub_revision: null
  hub_files: null
  decode_entities: false
  archive: null
  archive_sha256: null
  test_on_valid: false
  source_lang: de
  target_lang: en
  column_langs: null
  encoding: utf-8
  cache_dir: null
  max_tokens: 256
  max_length_ratio: 3.0
  drop_duplicates: true
  drop_misaligned: true
  drop_noisy: true
  merge_variants: false
  drop_overlap: true
  preprocessing: none
  note: null
tokenizer:
  vocab_size: 400
  path: null
  dropout: 0.0
model:
  name: transformer
  d_model: 16
  encoder_layers: 1
  decoder_layers: 1
  dropout: 0.0
  d_ff: 24
  heads: 2
  d_k: null
  d_v: null
  norm: pre
  positions: rotary
  attention: scaled_dot
  activation: swiglu
  window: null
optim:
  name: muon
  lr: 0.008
  schedule: linear
  warmup_steps: null
  betas:
  - 0.9
  - 0.98
  eps: 1.0e-09
  weight_decay: 0.5
  clip_norm: 1.0
train:
  init_from: null
  teacher: []
  max_steps: 150
  max_minutes: null
  batch_tokens: 256
  piece_tokens: null
  label_smoothing: 0.1
  augment: true
  regroup: false
  consistency: 0.0
  select_by: bleu
  valid_lowercase: false
  tune_search: false
  compile: auto
  valid_every: 75
  patience: 5
  save_every: 1000
  checkpoint_minutes: null
  log_every: 50
  average_last: 1
  processes: null
search:
  beam: 4
  length_penalty: 1.0
  max_length_ratio: 1.7
  max_extra_tokens: 10
  engine: auto
score:
  tokenized: null
  published_bleu: null
  published_for: null
