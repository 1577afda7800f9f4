import org.jspecify.annotations.NullMarked;

/** A scheduler's statistics as Micrometer meters. */
@NullMarked
@SuppressWarnings({
  "requires-automatic",
  "requires-transitive-automatic"
}) // Micrometer has no descriptor.
module dev.muster.micrometer {
  requires transitive dev.muster.api;
  requires transitive micrometer.core;
  requires static transitive org.jspecify;

  exports dev.muster.micrometer;
}
