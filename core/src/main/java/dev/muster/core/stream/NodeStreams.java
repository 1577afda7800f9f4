package dev.muster.core.stream;

import dev.muster.api.JobSpec;
import dev.muster.api.spi.Address;
import dev.muster.core.loop.Machine;
import dev.muster.core.protocol.FrameType;
import dev.muster.core.protocol.StepRef;
import dev.muster.core.wire.WireReader;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** An agent's end of all task streams. It keeps an ended step's output until somebody reads it. */
public final class NodeStreams {
  /** Beyond this much output of ended steps, the oldest is dropped and its reader is told. */
  private static final long MAX_RETAINED_BYTES = 256L << 20;

  private static final int RETENTION_OVERHEAD = 512;

  /** Beyond this many readers that came before their steps, the oldest has to ask again. */
  private static final int MAX_EARLY = 4096;

  private final Machine machine;
  private final Predicate<StepRef> hasBegunOrNeverWill;
  private final Map<Long, StepOutput> outputs = new HashMap<>();
  private final Map<Long, StepInput> inputs = new HashMap<>();
  private final Map<Attachment, Address> early = new LinkedHashMap<>();
  private final Map<StepOutput, Long> retained = new LinkedHashMap<>();
  private long retainedBytes;

  private record Attachment(long key, boolean input) {}

  public NodeStreams(Machine machine, Predicate<StepRef> hasBegunOrNeverWill) {
    this.machine = machine;
    this.hasBegunOrNeverWill = hasBegunOrNeverWill;
  }

  public StepOutput openOutput(long key, JobSpec job) {
    StepOutput output = new StepOutput(machine, this, key, job);
    outputs.put(key, output);
    takeEarly(key, false).ifPresent(output::attach);
    return output;
  }

  public StepInput openInput(long key, JobSpec job) {
    StepInput input = new StepInput(machine, job, () -> inputs.remove(key));
    inputs.put(key, input);
    takeEarly(key, true).ifPresent(input::attach);
    return input;
  }

  public void onFrame(Address from, int type, WireReader in) {
    Peer peer = new Peer(machine, from, in.getLong());
    StepOutput output = outputs.get(peer.key());
    StepInput input = inputs.get(peer.key());
    switch (type) {
      case FrameType.STREAM_ATTACH -> attach(peer, in.getBoolean(), StepRef.read(in));
      case FrameType.STREAM_DATA -> {
        if (input == null) {
          peer.gone(true);
        } else {
          input.onData(peer, in);
        }
      }
      case FrameType.STREAM_ACK -> {
        if (output != null && output.isReadBy(peer)) {
          output.onAck(in);
        }
      }
      case FrameType.STREAM_GONE -> {
        if (output != null && output.isReadBy(peer)) {
          output.discard();
        }
      }
      default -> {}
    }
  }

  void retain(StepOutput output, long bytes) {
    retained.put(output, bytes + RETENTION_OVERHEAD);
    retainedBytes += bytes + RETENTION_OVERHEAD;
    while (retainedBytes > MAX_RETAINED_BYTES && retained.size() > 1) {
      retained.keySet().iterator().next().discard();
    }
  }

  void remove(long key, StepOutput output) {
    outputs.remove(key);
    Long bytes = retained.remove(output);
    retainedBytes -= bytes == null ? 0 : bytes;
  }

  private void attach(Peer peer, boolean isInput, StepRef step) {
    StepOutput output = outputs.get(peer.key());
    StepInput input = inputs.get(peer.key());
    if (isInput && input != null) {
      input.attach(peer);
    } else if (!isInput && output != null) {
      output.attach(peer);
    } else if (hasBegunOrNeverWill.test(step)) {
      peer.gone(isInput);
    } else {
      early.put(new Attachment(peer.key(), isInput), peer.address());
      if (early.size() > MAX_EARLY) {
        early.remove(early.keySet().iterator().next());
      }
    }
  }

  private Optional<Peer> takeEarly(long key, boolean input) {
    return Optional.ofNullable(early.remove(new Attachment(key, input)))
        .map(address -> new Peer(machine, address, key));
  }
}
