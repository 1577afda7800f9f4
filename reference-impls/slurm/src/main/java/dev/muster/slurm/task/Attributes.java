package dev.muster.slurm.task;

/** The attributes in which jobs and steps carry what only Slurm has a name for. */
public final class Attributes {
  public static final String PARTITION = "partition";
  public static final String ACCOUNT = "account";
  public static final String COMMENT = "comment";
  public static final String SUBMIT_DIRECTORY = "slurm.submit-directory";
  public static final String SUBMIT_HOST = "slurm.submit-host";

  /**
   * Marks a step whose environment is that of an {@code srun} inside the job. It holds the step's
   * key.
   */
  public static final String FROM_SRUN = "slurm.srun";

  private Attributes() {}
}
