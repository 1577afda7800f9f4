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
  public static final Codec<FairShare> CODEC =
      Codec.record(
          f ->
              new FairShareView(
                  f.optional(Codec.TEXT, FairShare::account),
                  f.optional(Codec.TEXT, FairShare::user),
                  f.field(Codec.DOUBLE, FairShare::entitlement),
                  f.field(Codec.DOUBLE, FairShare::usage),
                  f.field(Codec.DOUBLE, FairShare::factor)));
}
