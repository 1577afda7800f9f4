package dev.muster.api;

import java.util.List;
import java.util.Optional;

/**
 * One part of a query's answer. Only Muster implements it, so methods may be added.
 *
 * @param <T> what was asked for
 */
public interface Page<T> {
  /** The matches, in order. A page may be short, or even empty, and still have a next one. */
  List<T> items();

  /** The token for the query's {@code after}, if there may be more. */
  Optional<String> next();
}
