package dev.muster.core.shared.protocol;

import dev.muster.api.Revocation;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.List;

/** How revocations are sent and stored. */
public final class RevocationCodec {
  public static final Codec<List<Revocation>> LIST =
      Codec.record(RevocationCodec::put, RevocationCodec::get).list();

  private RevocationCodec() {}

  private static void put(Revocation revocation, WireWriter out) {
    out.putBoolean(revocation.isOfNode()).putString(revocation.name());
    Codec.INSTANT.write(revocation.issuedUntil(), out);
  }

  private static Revocation get(WireReader in) {
    return in.getBoolean()
        ? Revocation.ofNode(in.getString(), Codec.INSTANT.read(in))
        : Revocation.ofPerson(in.getString(), Codec.INSTANT.read(in));
  }
}
