package dev.muster.sim.replay;

import java.util.List;
import java.util.stream.Stream;

/** A table with headings for its rows and columns. All text that is given to it is HTML already. */
final class HtmlTable {
  private final StringBuilder html = new StringBuilder();

  HtmlTable(String name, String corner, List<String> columns) {
    html.append(
        "<div class=\"scroll\" role=\"region\" tabindex=\"0\" aria-label=\"%s\"><table>\n<tr>"
            .formatted(name));
    Stream.concat(Stream.of(corner), columns.stream())
        .forEach(column -> html.append("<th scope=\"col\">").append(column).append("</th>"));
    html.append("</tr>\n");
  }

  void row(String heading, List<String> cells) {
    html.append("<tr><th scope=\"row\">").append(heading).append("</th>");
    cells.forEach(cell -> html.append("<td>").append(cell).append("</td>"));
    html.append("</tr>\n");
  }

  String html() {
    return html + "</table></div>";
  }
}
