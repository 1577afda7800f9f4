package dev.muster.core.controller.history;

/** A cause that names hosts. Jobs that start on the same ones in a row share its text. */
public final class Cause {
  private final String prefix;
  private String hosts = "";
  private String text;

  Cause(String prefix) {
    this.prefix = prefix;
    this.text = prefix;
  }

  public String on(String hostList) {
    if (!hostList.equals(hosts)) {
      hosts = hostList;
      text = prefix.concat(hostList);
    }
    return text;
  }
}
