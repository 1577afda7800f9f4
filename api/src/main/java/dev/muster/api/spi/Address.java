package dev.muster.api.spi;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** Names one end of a {@link Transport}. Never a network address: those are the transport's. */
public final class Address {
  /** The controller. */
  public static final Address CONTROLLER = new Address(Role.CONTROLLER, "controller");

  /** The kinds of end. More may be added. */
  public enum Role {
    CONTROLLER,
    NODE,
    CLIENT
  }

  private final Role role;
  private final String name;

  private Address(Role role, String name) {
    this.role = role;
    this.name = requireNonNull(name);
  }

  /** The agent of this node. */
  public static Address node(String name) {
    return new Address(Role.NODE, name);
  }

  /** A client that reads or writes task streams. */
  public static Address client(String name) {
    return new Address(Role.CLIENT, name);
  }

  /** Which kind of end it is. */
  public Role role() {
    return role;
  }

  /** Its name, unique within its role. */
  public String name() {
    return name;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Address address && address.role == role && address.name.equals(name);
  }

  @Override
  public int hashCode() {
    return name.hashCode();
  }

  @Override
  public String toString() {
    return role == Role.CLIENT ? "client:" + name : name;
  }
}
