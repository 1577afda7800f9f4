package dev.muster.cli.console;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Prints a JSON list as its items come, so that a long one is never held whole. */
public final class JsonList {
  private @Nullable String last;

  public static <T> void print(List<T> items, Function<T, Map<String, Object>> fields) {
    JsonList list = new JsonList();
    items.forEach(item -> list.add(fields.apply(item)));
    list.end();
  }

  public void add(Map<String, Object> item) {
    Terminal.result(last == null ? "[" : last + ",");
    last = Json.text(item).indent(2).stripTrailing();
  }

  public void end() {
    Terminal.result(last == null ? "[]" : last + "\n]");
  }
}
