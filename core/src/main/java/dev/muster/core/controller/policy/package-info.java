/** The built-in scheduling policies, written against the public SPI. */
package dev.muster.core.controller.policy;
