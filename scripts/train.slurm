#!/usr/bin/env bash
# Train under Slurm, and resume after a time limit or pre-emption. `nmt` must be on the PATH.
#
#   nmt prepare experiment=wmt14_en_de_base            # on a node with a network
#   sbatch scripts/train.slurm experiment=wmt14_en_de_base
#   sbatch --nodes=2 scripts/train.slurm experiment=wmt14_en_de_big
#
#SBATCH --job-name=nmt
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --mem=96G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@180
set -u
# With device=auto, a job whose torch cannot use the cards would hold them and train on the CPU.
set -- device=cuda "$@"

if [ "${SLURM_JOB_NUM_NODES:-1}" -gt 1 ]; then
    first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
    export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=170  # seconds to save before torchrun kills its processes
    srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
        torchrun --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node=gpu \
        --rdzv-backend=c10d --rdzv-id="$SLURM_JOB_ID" \
        --rdzv-endpoint="$first_node:$((20000 + SLURM_JOB_ID % 10000))" \
        -m nmt train "$@" &
    # Signal the tasks through scancel, because srun kills its tasks when it receives SIGTERM.
    stop() { scancel --signal=TERM "$SLURM_JOB_ID"; }
else
    nmt train "$@" &
    stop() { kill -TERM "$launcher"; }
fi
launcher=$!

# USR1 means that the time limit is near, so this script saves the run and requeues the job.
# TERM means pre-emption or scancel, so this script only saves the run. Slurm itself requeues a
# pre-empted job, and a cancelled job must not be requeued.
out_of_time=false
trap 'out_of_time=true; stop' USR1
trap stop TERM

# Wait in a loop, because a trapped signal makes `wait` return while the run is still saving.
while kill -0 "$launcher" 2>/dev/null; do wait "$launcher"; done
wait "$launcher"
status=$?

if $out_of_time && [ "$status" -ne 0 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
