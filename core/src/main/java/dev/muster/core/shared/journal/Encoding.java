package dev.muster.core.shared.journal;

import dev.muster.core.shared.wire.WireWriter;

/** Writes the value of a fact. */
@FunctionalInterface
public interface Encoding {
  void write(WireWriter out);

  default byte[] toBytes() {
    WireWriter out = new WireWriter();
    write(out);
    return out.toBytes();
  }
}
