package dev.muster.slurm.task;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.Redirect;
import dev.muster.api.StepId;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ReadRequest;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A file name in which {@code %j} and the like stand for facts about the job, step and task. */
public record FilePattern(String text) {
  /** The letters that may follow a percent sign. */
  public static final String LETTERS = "AabJjNnrSstux";

  private static final Pattern FIELD = Pattern.compile("%%|%(\\d{0,9})([" + LETTERS + "])");
  private static final int MAX_WIDTH = 10;

  /** What Slurm writes for {@code %a} outside an array. */
  private static final long NO_ARRAY_TASK = 4294967294L;

  /** One attempt of a job on one node. */
  private record Writer(JobId id, int restarts, JobSpec spec, String node) {}

  /** Whether tasks or nodes get files of their own. */
  public boolean differsWithinStep() {
    return uses("Nnt");
  }

  /** Whether the name cannot be known before the step has its id. */
  public boolean namesStep() {
    return uses("Js");
  }

  /** Whether it has the job's name in it. */
  public boolean namesJob() {
    return uses("x");
  }

  /** A redirect for a task, with the name of its file, if it has one, filled in. */
  public static Redirect expand(
      Redirect redirect, JobContext job, StepId step, int nodeRank, int rank) {
    Writer writer = new Writer(job.id(), job.restarts(), job.spec(), job.node().name());
    return expand(redirect, writer, step, nodeRank, rank);
  }

  /** The same for a job's own output, whose writer is the one task on the job's first node. */
  public static Redirect expand(ReadRequest read) {
    return expand(read.file(), read.job(), read.restarts(), read.spec(), read.node());
  }

  /** The same for a job of which this attempt runs on this node. */
  public static Redirect expand(Redirect file, JobId job, int restarts, JobSpec spec, String node) {
    return expand(file, new Writer(job, restarts, spec, node), StepId.batch(job), 0, 0);
  }

  private static Redirect expand(
      Redirect redirect, Writer job, StepId step, int nodeRank, int rank) {
    if (redirect.path().isEmpty()) {
      return redirect;
    }
    FilePattern pattern = new FilePattern(redirect.path());
    String path = pattern.expand(job, step, nodeRank, rank);
    if (redirect.kind() == Redirect.Kind.APPEND) {
      return Redirect.append(path);
    }
    // No earlier attempt has written to a file that is named after this one.
    return redirect.overwrites() || pattern.uses("rS")
        ? Redirect.overwrite(path)
        : Redirect.file(path);
  }

  private String expand(Writer job, StepId step, int nodeRank, int rank) {
    if (!mayHaveFields()) {
      return text.replace("\\", "");
    }
    return FIELD
        .matcher(text)
        .replaceAll(
            field -> {
              if (field.group(2) == null) {
                return "%";
              }
              String width = field.group(1);
              String jobId = pad(job.id().value(), width);
              return Matcher.quoteReplacement(
                  switch (field.group(2)) {
                    case "j" -> jobId;
                    case "A" -> pad(job.id().array().orElse(job.id()), width);
                    case "a" ->
                        job.id().index().isEmpty()
                            ? Long.toString(NO_ARRAY_TASK)
                            : pad(job.id().index().getAsInt(), width);
                    case "b" -> pad(arrayIndex(job) % 10, width);
                    case "r" -> pad(job.restarts(), width);
                    case "S" -> attemptId(job);
                    case "J" -> step.isBatch() ? jobId : jobId + "." + step.name();
                    case "s" -> step.number().isEmpty() ? step.name() : pad(step.name(), width);
                    case "N" -> job.node();
                    case "n" -> pad(nodeRank, width);
                    case "t" -> pad(rank, width);
                    case "u" -> Variables.user(job.spec());
                    default -> job.spec().name();
                  });
            });
  }

  private static long arrayIndex(Writer job) {
    return job.id().index().isEmpty() ? NO_ARRAY_TASK : job.id().index().getAsInt();
  }

  /** Stands in for Slurm's SLUID: {@code s} and 13 characters, which differ for each attempt. */
  private static String attemptId(Writer job) {
    String digits = Long.toUnsignedString((job.id().value() << 20) + job.restarts(), 32);
    return "s" + "0".repeat(13 - digits.length()) + digits.toUpperCase(Locale.ROOT);
  }

  /** A backslash anywhere turns all the fields off. */
  private boolean mayHaveFields() {
    return text.indexOf('%') >= 0 && text.indexOf('\\') < 0;
  }

  private boolean uses(String letters) {
    return mayHaveFields()
        && FIELD
            .matcher(text)
            .results()
            .anyMatch(field -> field.group(2) != null && letters.contains(field.group(2)));
  }

  private static String pad(Object number, String width) {
    String digits = number.toString();
    int wanted = width.isEmpty() ? 0 : Math.min(MAX_WIDTH, Integer.parseInt(width));
    return "0".repeat(Math.max(0, wanted - digits.length())) + digits;
  }
}
