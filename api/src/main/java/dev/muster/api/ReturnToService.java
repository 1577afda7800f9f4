package dev.muster.api;

/** Which DOWN nodes come back by themselves when they are heard again. More may be added. */
public enum ReturnToService {
  /** None: an administrator resumes them. */
  NEVER,
  /** Those that were down for their silence, and did not reboot. */
  IF_SILENT,
  /** All but those that an administrator set down. */
  ALWAYS
}
