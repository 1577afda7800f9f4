package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An order for a single node. No relay has to slice it, so it need not be encoded within a JVM.
 *
 * @param node the index of the node that it is for
 */
public record DirectOrder(long epoch, long id, int node, Body body) {
  /** Gives the order's bytes, on any thread. */
  public interface Body extends Supplier<byte[]> {
    /** The order as it would be after decoding, or null if it has travelled as bytes. */
    default @Nullable Order unencoded() {
      return null;
    }
  }

  public static final Codec<DirectOrder> CODEC =
      Codec.fields(
          f -> {
            long epoch = f.int64(DirectOrder::epoch);
            long id = f.int64(DirectOrder::id);
            int node = f.int32(DirectOrder::node);
            byte[] body = f.field(Codec.BYTES, direct -> direct.body.get());
            return new DirectOrder(epoch, id, node, () -> body);
          });

  /** Says that the node has the order. */
  public record Receipt(long epoch, long id) {
    public static final Codec<Receipt> CODEC =
        Codec.fields(f -> new Receipt(f.int64(Receipt::epoch), f.int64(Receipt::id)));

    public Frame frame() {
      return Frame.of(FrameType.DIRECT_RECEIPT, CODEC, this, Frame.SMALL);
    }
  }
}
