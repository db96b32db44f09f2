package store

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
)

// sqliteRow is the values that the driver gave, which it does not use again.
type sqliteRow []driver.Value

func (r *sqliteRow) Scan(into ...any) error {
	if len(into) != len(*r) {
		return fmt.Errorf("a row has %d columns, not %d", len(*r), len(into))
	}
	for i, value := range *r {
		if err := assign(into[i], value); err != nil {
			return fmt.Errorf("column %d: %w", i, err)
		}
	}
	return nil
}

// assign refuses a value of another type than its column's, which SQLite lets a damaged file have.
func assign(to any, value driver.Value) error {
	number, isNumber := value.(int64)
	fits := isNumber
	switch to := to.(type) {
	case *int64:
		*to = number
	case *int:
		*to = int(number)
	case *bool:
		*to = number != 0
	case *[]byte:
		*to, fits = value.([]byte)
		fits = fits || value == nil
	case *string:
		*to, fits = value.(string)
		if isNumber {
			*to, fits = strconv.FormatInt(number, 10), true
		}
	case *any:
		*to, fits = value, true
	case sql.Scanner:
		return to.Scan(value)
	default:
		fits = false
	}
	if !fits {
		return fmt.Errorf("a %T cannot be read into a %T", value, to)
	}
	return nil
}
