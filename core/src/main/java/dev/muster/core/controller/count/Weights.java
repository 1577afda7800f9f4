package dev.muster.core.controller.count;

import dev.muster.api.AttemptInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobUpdate;
import dev.muster.api.Retry;
import dev.muster.api.WorkSpec;
import dev.muster.core.shared.protocol.SpecPart;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/**
 * Estimates the bytes of heap that the controller's records take. The figures were measured on a
 * 64-bit JVM with compressed pointers and with a store, and are rounded up.
 */
public final class Weights {
  /** A node, with its session and the first events of its history. */
  public static final int NODE = 2500;

  /** A job's record, its stored facts and its place in the queue, apart from its spec's texts. */
  public static final int JOB = 950;

  /** The part of that which like jobs can share: the fields of their spec, and their lane. */
  public static final int SETTINGS = 540;

  /** An attempt, apart from its steps and nodes. */
  public static final int ATTEMPT = 1000;

  /** An attempt's or a step's part of one node. */
  public static final int SHARE = 300;

  /** What is kept of a step, also after its end. */
  public static final int STEP = 800;

  /** An event in a history, with its stored fact. */
  public static final int EVENT = 250;

  /** A function's result, apart from its bytes. */
  public static final int RESULT = 120;

  /** A job's reference to a part that stays in the store. */
  public static final int PART_REF = 75;

  private static final int PART = 700;
  private static final int ARRAY = 600;
  private static final int KEY = 120;
  private static final int USAGE = 200;
  private static final int STRING = 48;
  private static final int MAP_ENTRY = 40;

  private Weights() {}

  /** What a job's spec has of its own, and whose size is up to the submitter. */
  public static long of(JobSpec spec) {
    return of((WorkSpec) spec)
        + (long) SHARE * spec.dependency().conditions().size()
        + spec.array().map(array -> ARRAY + array.size() / 2).orElse(0)
        + spec.key().map(key -> KEY + of(key)).orElse(0L)
        + spec.retry().map(Weights::of).orElse(0L);
  }

  /** How much of {@link #of(JobSpec)} is due to its program, name, environment and key. */
  public static long ofOwn(JobSpec spec) {
    return ofOwn((WorkSpec) spec) + spec.key().map(key -> KEY + of(key)).orElse(0L);
  }

  private static long ofOwn(WorkSpec spec) {
    return (SpecPart.isWorthSharing(spec.program()) ? 0 : spec.program().size())
        + of(spec.program().arguments())
        + (spec.isAbridged() || SpecPart.isWorthSharing(spec.environment())
            ? 0
            : of(spec.environment()))
        + of(spec.name());
  }

  /** The texts that an update gives a job, with their stored copies. */
  public static long ofTexts(JobUpdate update) {
    return 2
        * (update.name().map(Weights::of).orElse(0L)
            + update.comment().map(Weights::of).orElse(0L));
  }

  /** An attempt in a history, with its stored fact. */
  public static long of(AttemptInfo past) {
    return EVENT
        + USAGE
        + 2L * STRING * past.nodes().size()
        + 2 * past.reason().map(Weights::of).orElse(0L);
  }

  /** The same for any spec. It leaves out the parts that can be shared. */
  public static long of(WorkSpec spec) {
    return ofOwn(spec)
        + of(spec.attributes())
        + of(spec.requiredNodes())
        + of(spec.excludedNodes())
        + of(spec.output().path())
        + spec.directory().map(Weights::of).orElse(0L);
  }

  /** A spec with its parts, as if it shared none. */
  public static long ofWhole(WorkSpec spec) {
    return of(spec) + ofParts(SpecPart.of(spec));
  }

  /** Parts of specs, with their places in the {@link PartPool}. */
  public static long ofParts(List<SpecPart> parts) {
    long sum = 0;
    for (SpecPart part : parts) {
      sum += of(part);
    }
    return sum;
  }

  public static long of(SpecPart part) {
    return PART + part.size() + (MAP_ENTRY + 2L * STRING) * part.environment().size();
  }

  /** The JVM keeps a text at one byte to a character only if all of it is Latin-1. */
  public static long of(String text) {
    int bits = 0;
    for (int i = 0; i < text.length(); i++) {
      bits |= text.charAt(i);
    }
    return STRING + (bits > 0xff ? 2L : 1L) * text.length();
  }

  private static long of(Retry retry) {
    int codes = retry.includedExitCodes().size() + retry.excludedExitCodes().size();
    return SHARE
        + (long) MAP_ENTRY * codes
        + 2 * (of(retry.includedExceptions()) + of(retry.excludedExceptions()));
  }

  private static long of(Collection<String> texts) {
    if (texts.isEmpty()) {
      return 0;
    }
    long sum = 0;
    for (String text : texts) {
      sum += of(text);
    }
    return sum;
  }

  private static long of(Map<String, String> texts) {
    if (texts.isEmpty()) {
      return 0;
    }
    long sum = 0;
    for (Map.Entry<String, String> entry : texts.entrySet()) {
      sum += MAP_ENTRY + of(entry.getKey()) + of(entry.getValue());
    }
    return sum;
  }
}
