package dev.muster.cli.console;

import dev.muster.api.HostList;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A table for people: one row a line, under headings. */
public final class Columns {
  private static final String UNSET = "-";

  /** A longer cell pushes the rest of its own row aside, and no other's. */
  private static final int MAX_WIDTH = 40;

  private final List<List<String>> rows = new ArrayList<>();

  public Columns(String... headings) {
    rows.add(List.of(headings));
  }

  /** An empty cell, or an empty {@link Optional}, is shown as a dash. */
  public void add(Object... cells) {
    rows.add(Stream.of(cells).map(Columns::text).toList());
  }

  public String text() {
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      for (int i = 0; i < widths.length; i++) {
        widths[i] = Math.max(widths[i], Math.min(MAX_WIDTH, row.get(i).length()));
      }
    }
    StringJoiner lines = new StringJoiner("\n");
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int i = 0; i < widths.length; i++) {
        line.append(row.get(i))
            .append(" ".repeat(2 + Math.max(0, widths[i] - row.get(i).length())));
      }
      lines.add(line.toString().stripTrailing());
    }
    return lines.toString();
  }

  private static String text(Object cell) {
    if (cell instanceof Optional<?> optional) {
      return optional.map(Columns::text).orElse(UNSET);
    }
    if (cell instanceof Collection<?> items && !(cell instanceof HostList)) {
      return text(items.stream().map(String::valueOf).collect(Collectors.joining(",")));
    }
    String text =
        cell instanceof Instant time
            ? time.truncatedTo(ChronoUnit.SECONDS).toString()
            : cell.toString();
    return text.isEmpty() ? UNSET : Terminal.inert(text);
  }
}
