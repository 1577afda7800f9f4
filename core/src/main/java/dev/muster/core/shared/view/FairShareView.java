package dev.muster.core.shared.view;

import dev.muster.api.FairShare;
import dev.muster.core.shared.wire.Codec;
import java.util.Optional;

/** A snapshot of a user's standing. */
public record FairShareView(
    Optional<String> account,
    Optional<String> user,
    double entitlement,
    double usage,
    double factor)
    implements FairShare {
  private static final Codec<Double> NUMBER =
      new Codec<>(
          (value, out) -> out.putFixedLong(Double.doubleToLongBits(value)),
          in -> Double.longBitsToDouble(in.getFixedLong()));

  public static final Codec<FairShare> CODEC =
      Codec.record(
          (share, out) -> {
            Codec.TEXT.optional().write(share.account(), out);
            Codec.TEXT.optional().write(share.user(), out);
            NUMBER.write(share.entitlement(), out);
            NUMBER.write(share.usage(), out);
            NUMBER.write(share.factor(), out);
          },
          in ->
              new FairShareView(
                  Codec.TEXT.optional().read(in),
                  Codec.TEXT.optional().read(in),
                  NUMBER.read(in),
                  NUMBER.read(in),
                  NUMBER.read(in)));
}
