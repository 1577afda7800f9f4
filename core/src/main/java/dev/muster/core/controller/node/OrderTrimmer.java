package dev.muster.core.controller.node;

import dev.muster.api.JobSpec;
import dev.muster.api.StepSpec;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.SpecCodec;
import org.jspecify.annotations.Nullable;

/**
 * Readies an order that travels unencoded: it leaves out what nodes are not told, and bounds the
 * size of the encoding. Like jobs have the very same specs, so it remembers the last of each kind.
 */
@SuppressWarnings("ReferenceEquality") // It only saves looking at the same object again.
final class OrderTrimmer {
  /** Covers the parts of an order whose size is not up to the submitter. */
  private static final int ORDER_BYTES = 2048;

  private @Nullable Trimmed lastJob;
  private @Nullable StepSpec lastStep;
  private long lastStepWeight;

  private record Trimmed(JobSpec whole, JobSpec outline, long weight) {}

  /** What nodes are told of the job's spec in this order, or null if it has none. */
  @Nullable JobSpec outlineIn(Order order) {
    JobOutline job = jobIn(order);
    return job == null ? null : trimmed(job.spec()).outline;
  }

  /** A text's heap is no less than its encoding. */
  long sizeOf(Order order) {
    if (order instanceof Order.Stage stage) {
      return sizeOf(stage.launch());
    }
    JobOutline job = jobIn(order);
    long size = ORDER_BYTES;
    if (job != null) {
      size += trimmed(job.spec()).weight + (long) Weights.SHARE * job.footprint().cpus().length;
    }
    return order instanceof Order.Launch launch ? size + sizeOf(launch.spec()) : size;
  }

  private static @Nullable JobOutline jobIn(Order order) {
    if (order instanceof Order.Stage stage) {
      return stage.launch().job();
    }
    return order instanceof Order.Launch launch
        ? launch.job()
        : order instanceof Order.Prepare prepare ? prepare.job() : null;
  }

  private long sizeOf(StepSpec spec) {
    if (spec != lastStep) {
      lastStep = spec;
      lastStepWeight = Weights.ofWhole(spec);
    }
    return lastStepWeight;
  }

  private Trimmed trimmed(JobSpec spec) {
    Trimmed last = lastJob;
    if (last == null || last.whole != spec) {
      JobSpec outline = SpecCodec.outline(spec);
      last = new Trimmed(spec, outline, Weights.of(outline));
      lastJob = last;
    }
    return last;
  }
}
