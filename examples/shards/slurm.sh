#!/bin/sh
# Checks a capture as a Slurm job array of N tasks, and then merges their reports: slurm.sh CAPTURE N
# The working directory must be one that the nodes share.
set -eu
CAPTURE=$1
REPORTS=$(mktemp -d reports.XXXXXX)
export CAPTURE REPORTS

array=$(sbatch --parsable --array="1-$2" --output="$REPORTS/%a.log" <<'END'
#!/bin/sh
ptxemu replay "$CAPTURE" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --error-exitcode 0 \
  --report "$REPORTS/$SLURM_ARRAY_TASK_ID.json"
END
)

# After any ending, since merge notices a task that was lost.
sbatch --wait --dependency="afterany:${array%%;*}" --output=merged.log <<'END'
#!/bin/sh
ptxemu merge "$REPORTS"/*.json --report merged.json
END
