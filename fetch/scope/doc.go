// Package scope reads seeds as users type them, and decides which URLs belong to one.
package scope
