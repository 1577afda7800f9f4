package dev.muster.cli;

import dev.muster.cli.console.Terminal;
import picocli.AutoComplete;
import picocli.CommandLine.Command;

@Command(
    name = "completion",
    description =
        "Prints a script that teaches bash or zsh to complete muster's commands and options.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  source <(muster completion)",
      "  muster completion >/etc/bash_completion.d/muster"
    })
final class CompletionCommand implements Runnable {
  @Override
  public void run() {
    Terminal.result(AutoComplete.bash("muster", Main.commandLine("")));
  }
}
