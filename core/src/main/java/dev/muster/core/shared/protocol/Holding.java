package dev.muster.core.shared.protocol;

import dev.muster.api.Resource;
import dev.muster.core.shared.wire.Codec;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The counted resources that a job or step has on one node.
 *
 * @param resources with the names and types that the node gives them
 * @param gpus device indexes, ascending
 */
public record Holding(List<Resource> resources, List<Integer> gpus) {
  public static final Holding NONE = new Holding(List.of(), List.of());

  public static final Codec<Holding> CODEC =
      Codec.record(
          f ->
              new Holding(
                  f.field(Codecs.RESOURCES, Holding::resources),
                  f.field(Codec.INTS, Holding::gpus)));

  /** One entry for each name and type. */
  public static List<Resource> sum(Stream<Holding> holdings) {
    Map<Resource, Long> counts = new LinkedHashMap<>();
    holdings
        .flatMap(holding -> holding.resources.stream())
        .forEach(resource -> counts.merge(resource.withCount(0), resource.count(), Long::sum));
    return counts.entrySet().stream().map(sum -> sum.getKey().withCount(sum.getValue())).toList();
  }
}
