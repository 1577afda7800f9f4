package dev.muster.cli.console;

import dev.muster.api.HostList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** Shows people what {@link Json} shows scripts: a name and a value on each line. */
public final class Table {
  private static final String UNSET = "-";

  private Table() {}

  public static String text(Map<String, Object> fields) {
    StringJoiner lines = new StringJoiner("\n");
    fields.forEach((name, value) -> add(lines, name, value));
    return lines.toString();
  }

  private static void add(StringJoiner lines, Object name, Object value) {
    if (value instanceof Map<?, ?> section) {
      section.forEach((key, entry) -> add(lines, key, entry));
    } else if (value instanceof List<?> rows
        && rows.stream().anyMatch(row -> row instanceof Map || row instanceof List)) {
      rows.forEach(row -> lines.add(line(name, row)));
    } else {
      lines.add(line(name, value));
    }
  }

  private static String line(Object name, Object value) {
    return "%-22s %s".formatted(name, Terminal.inert(cell(value)));
  }

  private static String cell(Object value) {
    if (value instanceof Optional<?> optional) {
      return optional.map(Table::cell).orElse(UNSET);
    }
    if (value instanceof Map<?, ?> row) {
      return row.entrySet().stream()
          .map(entry -> entry.getKey() + "=" + cell(entry.getValue()))
          .collect(Collectors.joining(" "));
    }
    String text =
        value instanceof Collection<?> items && !(value instanceof HostList)
            ? items.stream().map(Table::cell).collect(Collectors.joining(","))
            : value.toString();
    return text.isEmpty() ? UNSET : text;
  }
}
