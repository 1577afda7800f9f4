package dev.muster.cli.check;

import dev.muster.api.HostList;
import dev.muster.cli.console.Terminal;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "hostlist",
    description = "Expands and compresses lists of node names.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster hostlist expand 'node[01-04],login'",
      "  muster hostlist compress node1,node2,node3"
    })
public final class HostListCommand {
  @Command(name = "expand", description = "Prints one name a line.")
  void expand(@Parameters(paramLabel = "LIST", arity = "1..*") List<String> lists) {
    HostList names = parse(lists);
    if (!names.isEmpty()) {
      Terminal.result(String.join("\n", names));
    }
  }

  @Command(name = "compress", description = "Prints the names as one short list, in their order.")
  void compress(@Parameters(paramLabel = "LIST", arity = "1..*") List<String> lists) {
    Terminal.result(parse(lists).toString());
  }

  private static HostList parse(List<String> lists) {
    return HostList.parse(String.join(",", lists));
  }
}
