package dev.muster.sim.replay;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A line for each policy, and the same numbers as a table. Only the lines stretch with the page, so
 * the text keeps its size on a phone. All text that is given to it is HTML already.
 */
record Chart(String title, String caption, String axis, List<String> labels, Scale scale) {
  private static final int MOST_LABELS = 6;

  String html(List<String> policies, List<double[]> values) {
    return """
        <section>
        <h2>%s</h2>
        <p>%s</p>
        <p class="legend" aria-hidden="true">%s</p>
        <div class="chart"><svg role="img" aria-label="%s. The table below has the numbers.">
        %s</svg></div>
        <p class="axis">%s</p>
        <details><summary>%s as a table</summary>%s</details>
        </section>
        """
        .formatted(
            title,
            caption,
            IntStream.range(0, policies.size())
                .mapToObj(i -> "<span>" + key(i) + policies.get(i) + "</span>")
                .collect(Collectors.joining(" ")),
            title,
            drawing(values),
            axis,
            title,
            table(policies, values));
  }

  /** A sample of a policy's line, which has both a colour and a pattern of its own. */
  static String key(int policy) {
    return "<svg class=\"key\" aria-hidden=\"true\"><path class=\"line p%s\" d=\"M0 6h28\"/></svg>"
        .formatted(policy);
  }

  private String drawing(List<double[]> values) {
    StringBuilder svg = new StringBuilder();
    for (Scale.Mark mark : scale.marks()) {
      double y = scale.position((double) mark.value());
      svg.append(markup("<line x2=\"100%%\" y1=\"%.2f%%\" y2=\"%1$.2f%%\"/>", y));
      svg.append(markup("<text class=\"y\" x=\"-6\" y=\"%.2f%%\">%s</text>\n", y, mark.label()));
    }
    int every = (labels.size() + MOST_LABELS - 1) / MOST_LABELS;
    for (int i = 0; i < labels.size(); i += every > 5 ? (every + 4) / 5 * 5 : every) {
      svg.append(
          markup("<text x=\"%.2f%%\" y=\"100%%\" dy=\"18\">%s</text>\n", x(i), labels.get(i)));
    }
    svg.append("<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">\n");
    for (int policy = 0; policy < values.size(); policy++) {
      double[] line = values.get(policy);
      svg.append(markup("<polyline class=\"line p%s\" points=\"", policy));
      if (line.length == 1) {
        svg.append(markup("45,%.2f 55,%1$.2f ", scale.position(line[0])));
      }
      for (int i = 0; i < line.length; i++) {
        svg.append(markup("%.2f,%.2f ", x(i), scale.position(line[i])));
      }
      svg.append("\"/>\n");
    }
    return svg.append("</svg>").toString();
  }

  private String table(List<String> policies, List<double[]> values) {
    HtmlTable table = new HtmlTable(title, axis, policies);
    for (int i = 0; i < labels.size(); i++) {
      int row = i;
      table.row(labels.get(i), values.stream().map(line -> scale.text().apply(line[row])).toList());
    }
    return table.html();
  }

  private double x(int index) {
    return 100 * (index + 0.5) / labels.size();
  }

  private static String markup(String pattern, Object... arguments) {
    return String.format(Locale.ROOT, pattern, arguments);
  }
}
