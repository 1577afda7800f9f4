package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.benchmarks.compare.Race.Contender;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Bytes through the streams of an {@code srun} whose task is on another node, beside Slurm's. */
final class StreamRows {
  private static final int MIB = 1 << 20;
  private static final int WARM_UP_MIB = 128;

  /** Lines of 80 bytes, as a program's text might have. */
  private static final String SOURCE = "yes $(printf %079d 7) | head -c $BYTES";

  private static final String TASK = "srun --nodes=1 --ntasks=1 --nodelist=n2 ";

  private StreamRows() {}

  static void run(Race race) throws Exception {
    try (MusterSite muster = MusterSite.start(2, "pgid");
        SlurmSite slurm = SlurmSite.start(2)) {
      row(race, "output", TASK + "sh -c '" + SOURCE + "' | cksum", muster, slurm);
      row(race, "input", SOURCE + " | " + TASK + "cksum", muster, slurm);
    }
  }

  private static void row(
      Race race, String stream, String pipeline, Site muster, @Nullable Site slurm)
      throws Exception {
    if (!race.isBrief()) {
      mibPerSecond(muster, pipeline, WARM_UP_MIB);
      if (slurm != null) {
        mibPerSecond(slurm, pipeline, WARM_UP_MIB);
      }
    }
    int mib = race.size(1024, 1);
    race.ofThreeRounds()
        .run(
            "1 GiB through `srun`'s " + stream + ", in MiB",
            "/s",
            0,
            new Contender("Muster", () -> mibPerSecond(muster, pipeline, mib)),
            slurm == null
                ? new Contender("Slurm (needs its programs, and root)", null).target(1)
                : new Contender("Slurm", () -> mibPerSecond(slurm, pipeline, mib)).target(1));
  }

  /** Timed within the job, which then takes the checksum of the same bytes without {@code srun}. */
  private static double mibPerSecond(Site site, String pipeline, int mib) throws Exception {
    Path result = site.freshFile();
    String script =
        "exec >>%s; export BYTES=%s; %s; %s; %3$s; %s | cksum; echo $SLURMD_NODENAME"
            .formatted(result, (long) mib * MIB, Site.NOW, pipeline, SOURCE);
    site.batch(List.of("--output=/dev/null", "--nodes=2", "--wrap", script), result, 5);
    List<String> lines = Files.readAllLines(result);
    checkState(
        lines.size() == 5 && lines.get(1).equals(lines.get(3)) && lines.get(4).equals("n1"),
        "the bytes did not all go from one node to the other: %s",
        lines);
    return mib * 1e9 / (Long.parseLong(lines.get(2)) - Long.parseLong(lines.get(0)));
  }
}
