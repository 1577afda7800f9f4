#!/bin/sh
# A parameter sweep: three rates by two sizes, three at a time, with two seeds side by side in each.

#SBATCH -J sweep -a 0-5%3
#SBATCH -N 1 -n 2 -t 5
#SBATCH --mem-per-cpu 100   # MiB
#SBATCH -o "sweep-%2a.out"

rate=$(echo 0.1 0.01 0.001 | cut -d ' ' -f $((SLURM_ARRAY_TASK_ID / 2 + 1)))
size=$((32 << SLURM_ARRAY_TASK_ID % 2))
echo "point $SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT: rate $rate, size $size"

for seed in 1 2; do
    srun --exact -n1 sh -c "echo seed $seed: \$SLURM_STEP_NUM_TASKS task, score $((size * seed))" \
        >"sweep-$SLURM_ARRAY_TASK_ID.$seed.part" &
done
wait

cat "sweep-$SLURM_ARRAY_TASK_ID".*.part
rm "sweep-$SLURM_ARRAY_TASK_ID".*.part
