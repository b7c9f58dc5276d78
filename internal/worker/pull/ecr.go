package pull

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	ecr "github.com/awslabs/amazon-ecr-credential-helper/ecr-login/api"
	"github.com/google/go-containerregistry/pkg/authn"
)

const ecrTimeout = 30 * time.Second

var errECR = errors.New("cannot log in to ECR")

// ECR is an AWS role to assume by web identity. The zero value turns ECR logins off.
type ECR struct {
	RoleARN string
	// TokenFile holds a projected ServiceAccount token.
	TokenFile string
}

// authenticators returns nothing for a host that is not a private ECR registry.
func (e ECR) authenticators(ctx context.Context, host string) []authn.Authenticator {
	registry, err := ecr.ExtractRegistry(host)
	if e.RoleARN == "" || err != nil || registry.Service != ecr.ServiceECR {
		return nil
	}
	return []authn.Authenticator{lazyLogin(func() (*authn.AuthConfig, error) {
		auth, err := e.login(ctx, host, registry)
		if refusal, ok := errors.AsType[smithy.APIError](err); ok {
			err = refusal // without the request's ID, which would make every try read differently
		}
		if err != nil {
			return nil, fmt.Errorf("%w as %s: %w", errECR, e.RoleARN, err)
		}
		return &authn.AuthConfig{Username: auth.Username, Password: auth.Password}, nil
	})}
}

// login uses the role and nothing else. On the host network, AWS's default chain would reach the node's own identity.
func (e ECR) login(ctx context.Context, host string, registry *ecr.Registry) (*ecr.Auth, error) {
	ctx, cancel := context.WithTimeout(ctx, ecrTimeout)
	defer cancel()
	fips := aws.FIPSEndpointStateUnset
	if registry.FIPS {
		fips = aws.FIPSEndpointStateEnabled
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(registry.Region), config.WithUseFIPSEndpoint(fips),
		config.WithEC2IMDSClientEnableState(imds.ClientDisabled), config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	if err != nil {
		return nil, err
	}
	settings.Credentials = aws.NewCredentialsCache(
		stscreds.NewWebIdentityRoleProvider(sts.NewFromConfig(settings), e.RoleARN, stscreds.IdentityTokenFile(e.TokenFile)))
	client, err := ecr.DefaultClientFactory{}.NewClient(ctx, settings)
	if err != nil {
		return nil, err
	}
	return client.GetCredentials(ctx, host)
}

// lazyLogin logs in when a registry first asks, and once.
func lazyLogin(login func() (*authn.AuthConfig, error)) authn.Authenticator {
	return authenticatorFunc(sync.OnceValues(login))
}

type authenticatorFunc func() (*authn.AuthConfig, error)

func (f authenticatorFunc) Authorization() (*authn.AuthConfig, error) { return f() }
