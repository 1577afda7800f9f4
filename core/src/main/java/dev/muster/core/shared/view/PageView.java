package dev.muster.core.shared.view;

import com.google.common.primitives.Longs;
import dev.muster.api.Page;
import dev.muster.api.SchedulerException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/** A page of a query's answer. Its token is the sort key of the last record that was looked at. */
public record PageView<T>(List<T> items, Optional<String> next) implements Page<T> {
  /** Keeps a query that matches little from holding up the loop. */
  private static final int MAX_SCANNED = 10_000;

  /** Keeps an answer that has to be encoded from taking the heap. */
  private static final int MAX_WEIGHT = 2 << 20;

  /**
   * The page after a token, of the records that follow its key, if there is one. It ends at the
   * limit, or when its records weigh too much.
   */
  public static <R, T> Page<T> of(
      Function<OptionalLong, Iterable<R>> recordsAfter,
      ToLongFunction<R> key,
      Optional<String> after,
      int limit,
      Predicate<R> matches,
      ToLongFunction<R> weight,
      Function<R, T> view) {
    Long from = Longs.tryParse(after.orElse("0"));
    if (from == null) {
      throw new SchedulerException(
          SchedulerException.Code.INVALID, "the token did not come from a page");
    }
    List<T> items = new ArrayList<>();
    int scanned = 0;
    long weighed = 0;
    long lastSeen = from;
    for (R record :
        recordsAfter.apply(after.isEmpty() ? OptionalLong.empty() : OptionalLong.of(from))) {
      if (items.size() == limit || weighed > MAX_WEIGHT || scanned++ == MAX_SCANNED) {
        return new PageView<>(List.copyOf(items), Optional.of(Long.toString(lastSeen)));
      }
      lastSeen = key.applyAsLong(record);
      if (matches.test(record)) {
        weighed += weight.applyAsLong(record);
        items.add(view.apply(record));
      }
    }
    return new PageView<>(List.copyOf(items), Optional.empty());
  }

  /** The same for the records of a map, in its order. */
  public static <R, T> Page<T> of(
      NavigableMap<Long, R> records,
      Optional<String> after,
      int limit,
      Predicate<R> matches,
      ToLongFunction<R> weight,
      Function<R, T> view) {
    return PageView.<Map.Entry<Long, R>, T>of(
        seen -> (seen.isEmpty() ? records : records.tailMap(seen.getAsLong(), false)).entrySet(),
        Map.Entry::getKey,
        after,
        limit,
        entry -> matches.test(entry.getValue()),
        entry -> weight.applyAsLong(entry.getValue()),
        entry -> view.apply(entry.getValue()));
  }
}
