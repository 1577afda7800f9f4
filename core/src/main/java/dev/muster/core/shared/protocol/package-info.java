/** What the controller and its agents say to each other, and its encoding. */
package dev.muster.core.shared.protocol;
