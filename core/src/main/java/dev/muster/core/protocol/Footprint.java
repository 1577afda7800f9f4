package dev.muster.core.protocol;

import dev.muster.core.wire.WireException;
import dev.muster.core.wire.WireReader;
import dev.muster.core.wire.WireWriter;

/**
 * What a job or step has on each of its nodes, by rank. The arrays are never modified.
 *
 * @param hosts a host list, left as text until somebody needs the names
 * @param memoryMb 0 where memory is not counted
 */
@SuppressWarnings("ArrayRecordComponent") // One int for each of up to a million nodes.
public record Footprint(String hosts, int[] tasks, int[] cpus, int[] memoryMb) {
  public void write(WireWriter out) {
    out.putString(hosts).putInts(tasks).putInts(cpus).putInts(memoryMb);
  }

  public static Footprint read(WireReader in) {
    Footprint read = new Footprint(in.getString(), in.getInts(), in.getInts(), in.getInts());
    if (read.tasks.length != read.cpus.length || read.memoryMb.length != read.cpus.length) {
      throw new WireException("The lists of a footprint differ in length");
    }
    return read;
  }
}
