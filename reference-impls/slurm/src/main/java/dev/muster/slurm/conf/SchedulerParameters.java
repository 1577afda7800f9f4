package dev.muster.slurm.conf;

import dev.muster.slurm.text.Units;

/** The flags of the key {@code SchedulerParameters}. Most tune when Slurm looks at its queue. */
final class SchedulerParameters {
  private SchedulerParameters() {}

  static void declare() {
    ClusterKeys.KEYS
        .flags("SchedulerParameters")
        .add("bf_max_job_test", (s, v) -> s.scheduling().backfillDepth(Units.positive(v)))
        .add("max_job_bf", (s, v) -> s.scheduling().backfillDepth(Units.positive(v)))
        .add("max_array_tasks", (s, v) -> s.scheduling().admission.maxArrayTasks = Units.count(v))
        .add("max_script_size", (s, v) -> s.scheduling().admission.maxScriptBytes = Units.count(v))
        .accept(
            """
            kill_invalid_depend nohold_on_prolog_fail preempt_youngest_first salloc_wait_nodes
            sbatch_wait_nodes
            """)
        .refuse(
            "extra_constraints",
            "a job's --extra would not choose its nodes",
            "use Features and --constraint")
        .refuse(
            "no_backup_scheduling",
            "a standby that takes over would start jobs",
            OtherSlurmKeys.REMOVE)
        .refuse(
            "requeue_on_resume_failure",
            "a job with --no-requeue would end when its node does not come up",
            OtherSlurmKeys.REMOVE)
        .ignore(
            """
            allow_zero_lic assoc_limit_continue assoc_limit_stop batch_sched_delay
            bb_array_stage_cnt bf_allow_magnetic_slot bf_busy_nodes bf_continue bf_hetjob_immediate
            bf_hetjob_prio bf_ignore_newly_avail_nodes bf_interval bf_job_part_count_reserve
            bf_licenses bf_max_job_array_resv bf_max_job_assoc bf_max_job_part bf_max_job_start
            bf_max_job_user bf_max_job_user_part bf_max_time bf_min_age_reserve bf_min_prio_reserve
            bf_node_space_size bf_one_resv_per_job bf_resolution bf_running_job_reserve
            bf_topopt_enable bf_topopt_iterations bf_window bf_window_linear bf_yield_interval
            bf_yield_rpc_cnt bf_yield_sleep build_queue_timeout correspond_after_task_cnt
            default_queue_depth defer defer_batch delay_boot disable_hetjob_steps
            disable_job_shrink disable_user_top enable_hetjob_steps enable_user_top
            ignore_constraint_validation Ignore_NUMA ignore_prefer_validation max_depend_depth
            max_rpc_cnt max_sched_time max_submit_line_size max_switch_wait no_env_cache
            pack_serial_at_end partition_job_depth permit_job_expansion preempt_reorder_count
            preempt_strict_order reduce_completing_frag requeue_delay requeue_setup_env_fail
            sched_interval sched_max_job_start sched_min_interval spec_cores_first step_retry_count
            step_retry_time time_min_as_soft_limit whole_hetjob whole_pack
            """)
        .refuse(
            "default_gbytes",
            "--mem=4 would be 4 MiB",
            "have jobs write their units, and remove it");
  }
}
